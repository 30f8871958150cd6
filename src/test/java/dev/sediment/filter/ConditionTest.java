package dev.sediment.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConditionTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          a = INFO              ; "INFO"                     ; "info"
          a=="two words"        ; "two words"                ; "two"
          a = ''                ; ""                         ; null
          a = x=1               ; "x=1"                      ; "x"
          a != DEBUG            ; null                       ; "DEBUG"
          a = 200               ; 200.0                      ; 201
          a = 200               ; "200"                      ; "2e2"
          a = "200"             ; 200                        ; 20
          a = 007               ; "007"                      ; "7"
          a != 200              ; "n/a"                      ; 200
          a >= 500              ; 500                        ; 60
          a >= 500              ; "1000"                     ; "n/a"
          a < 500               ; "60"                       ; null
          a <= 0.1              ; 0.1                        ; NaN
          a > 1.5               ; 2                          ; 1
          a > -1                ; -0.5                       ; true
          a = 9007199254740993  ; 9007199254740993           ; 9007199254740992
          a > 9223372036854775807; 18446744073709551615      ; 9223372036854775807
          a < 2027-01-02        ; "2027-01-01T23:00:00Z"     ; "2027-01-02T00:00:00Z"
          a = true              ; true                       ; false
          a = null              ; null                       ; "null"
          a != null             ; 0                          ; null
          a =~ ^/api/           ; "/api/x"                   ; "/x/api/"
          a ~ /^5\\d\\d$/       ; 503                        ; 5030
          a =~ ^.注文$          ; "新注文"                    ; "再新注文"
          a !~ health           ; null                       ; "GET /healthz"
          a =~ ^(GET|PUT)[ )]/x ; "PUT /x"                   ; "PUT/x"
          (a =~ ^\\(x(y|z))    ; "(xz"                      ; "xz"
          a =~ /no route/       ; "has no route"             ; "no"
          a =~ /x or a =~ y/    ; "y/"                       ; "x"
          a = OR                ; "OR"                       ; "or"
          a = f(x)              ; "f(x)"                     ; "f"
          a = 'x or z = 1'      ; "x or z = 1"               ; "x"
          a = 'it''s'           ; "it's"                     ; "it''s"
          a.Order ID = 1        ; {"Order ID":1}             ; {"Order":1}
          a.R&D = 1             ; {"R&D":1}                  ; {"R":1}
          "a.cost (USD)" > 1    ; {"cost (USD)":2}           ; {"cost (USD)":1}
          a = 1 or a = 2 and z = 0   ; 1                     ; 2
          (a = 1 OR a = 2) AND a > 1 ; 2                     ; 1
          not a = 1 and a < 3   ; 2                          ; 3
          not(a < 1 or a > 2)   ; null                       ; 3
          a in (1,'x, y', null) ; "x, y"                     ; "x"
          a in(1, null)         ; null                       ; 2
          a not in (1, 2)       ; null                       ; 2
          a = 2027-01-01T00:00:00Z   ; "2027-01-01T09:00:00.000+09:00" ; "2027-01-01T00:00:00.001Z"
          a > 2027-01-01T00:00:00Z   ; "2027-01-01T00:00:00.5Z" ; "2027-01-01T08:00:00+09:00"
          a >= '2027-01-01 09:00'    ; 1798794000000         ; "01/Jan/2027:09:00:00 +0100"
          a >= 1798761600       ; "2027-01-01T00:00:00Z"     ; "2026-12-31T23:59:59Z"
          a = 1798761600        ; 1798761600                 ; 1798761600000
          a = '1798761600'      ; 1798761600                 ; 1798761600000
          a > 5s                ; "9000-01-01T00:00:00Z"     ; 1900000000
          a < 5s                ; "2020-01-01T00:00:00Z"     ; 1
          a > 10m               ; "9000-01-01T00:00:00Z"     ; "2020-01-01T00:00:00Z"
          a = 10m               ; "10m"                      ; "600s"
          a.b.c = 1             ; {"x":0,"b":{"c":1}}        ; {"b":{"d":{"c":1}}}
          $.a.k8s.io/name = web ; {"k8s":{},"k8s.io/name":"web"} ; {"k8s":"web"}
          """)
  void evaluatesOperators(String condition, String matchingValue, String nonMatchingValue) {
    var predicate = Condition.parse(condition).createPredicate();

    assertThat(predicate.test(TestEvents.of("t", "{\"z\":[1],\"a\":" + matchingValue + "}")))
        .isTrue();
    assertThat(predicate.test(TestEvents.of("t", "{\"z\":[1],\"a\":" + nonMatchingValue + "}")))
        .isFalse();
  }

  @ParameterizedTest
  @CsvSource({"a = 1,false", "a < 1,false", "a =~ .*,false", "a != 1,true", "a = null,true"})
  void treatsAbsentFieldAsNull(String condition, boolean expected) {
    assertThat(Condition.parse(condition).createPredicate().test(TestEvents.of("t", "{}")))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"level", "= 1", "a =", "a => 1", "a <> 1", "a ! 1"})
  void rejectsInvalidSyntax(String expression) {
    assertThatThrownBy(() -> Condition.parse(expression))
        .hasMessageContaining("is not a condition");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          level = ERROR status >= 500 ; 15, expected "and", "or" or the end
          a = two words               ; quote a value that contains spaces
          a=1&&b=2                    ; 4, expected "and", "or" or the end
          a = 1 || b = 2              ; 7, expected "and", "or" or the end
          a = 'x' b = 'y'             ; 9, expected "and", "or" or the end
          a = 1)                      ; 6, expected "and", "or" or the end
          (a = 1                      ; 7, expected "and", "or" or ")"
          a = 1 or                    ; 9, expected a field
          a = 1 or or b = 2           ; 10, expected a field
          not                         ; 4, expected a field
          a or b = 1                  ; 3, expected one of
          a is not null               ; 3, expected one of
          a not = 1                   ; 3, expected one of
          a in 1                      ; 6, expected "("
          a in ()                     ; 7, expected a value
          a in (1 2)                  ; 9, expected "," or ")"
          a = (1, 2)                  ; 5, expected a value
          a = 'x                      ; 5, the quote is not closed
          a =~ (x or b = 1            ; 6, not a regular expression
          _time > yesterday           ; 9, expected an age or a timestamp
          $k['namespace'] =~ ^prod$   ; write the field as k.namespace
          z = 1 or $['a']["b.c"] = 1  ; write the field as a.b.c
          $a[0] = 1                   ; 1, array indexes are not supported
          """)
  void reportsPositionOfSyntaxError(String expression, String expectedMessage) {
    assertThatThrownBy(() -> Condition.parse(expression))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("at position")
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void limitsNestingDepthButNotOperandCount() {
    assertThatThrownBy(() -> Condition.parse("(".repeat(100_000)))
        .hasMessageContaining("the nesting depth exceeds 100");
    var predicate = Condition.parse("a = 0 or ".repeat(5_000) + "not = 1").createPredicate();

    assertThat(predicate.test(TestEvents.of("t", "{\"not\":1}"))).isTrue();
  }
}
