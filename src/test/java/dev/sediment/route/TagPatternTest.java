package dev.sediment.route;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TagPatternTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          a.*           ; a.b a.           ; a a.b.c ab
          a*c           ; ac abc           ; a.c
          a.**          ; a a.b a.b.c      ; ab b.a
          **.a          ; a b.a c.b.a      ; ba a.b
          a.**.b        ; a.b a.x.b a.x.y.b; ab a.xb ax.b
          a.**.**       ; a a.b a.b.c      ; ab
          a**           ; a ab.c           ; ba
          a.{b.**,c}    ; a.b a.b.x a.c    ; a.c.x a.bx a
          {a,{b,c}d}.x  ; a.x bd.x cd.x    ; b.x ad.x
          a.* b         ; a.x b            ; a b.x
          /a\\d+|b/     ; a12 b            ; xa12 a12x ab
          a\\*          ; a*               ; a ab
          a?[b],c}      ; a?[b],c}         ; ab
          ログ.*         ; ログ.本番          ; ログ
          """)
  void matchesTagsLikeFluentd(String pattern, String matchingTags, String nonMatchingTags) {
    TagPattern tagPattern = TagPattern.parse(pattern);

    assertThat(matchingTags.split(" ", -1)).allMatch(tagPattern::matches);
    assertThat(nonMatchingTags.split(" ", -1)).noneMatch(tagPattern::matches);
  }

  @Test
  void avoidsCatastrophicBacktracking() {
    TagPattern pattern = TagPattern.parse("**a".repeat(25) + "b /(a+)+b/");

    assertThat(pattern.matches("a".repeat(1000))).isFalse();
  }

  @Test
  void rejectsInvalidPattern() {
    assertThatThrownBy(() -> TagPattern.parse("a.{b"))
        .hasMessageContaining("unclosed { in tag pattern");
    assertThatThrownBy(() -> TagPattern.parse("/a(/")).hasMessageContaining("missing closing )");
    assertThatThrownBy(() -> TagPattern.parse(" ")).hasMessageContaining("empty");
  }
}
