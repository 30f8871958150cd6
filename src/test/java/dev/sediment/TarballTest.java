package dev.sediment;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class TarballTest {
  @Test
  void containsEveryFileLinkedFromDocumentation() throws IOException {
    String globs =
        String.join(",", findMatches("<include>(.*)</", Path.of("src/assembly/tarball.xml")));
    PathMatcher includeMatcher = FileSystems.getDefault().getPathMatcher("glob:{" + globs + "}");
    List<Path> pages = new ArrayList<>(List.of(Path.of("README.md"), Path.of("ARCHITECTURE.md")));
    try (Stream<Path> docs = Files.list(Path.of("docs"))) {
      docs.forEach(pages::add);
    }
    List<Path> targets = new ArrayList<>();
    for (Path page : pages) {
      findMatches("]\\(([\\w./-]+)[#)]", page)
          .forEach(link -> targets.add(page.resolveSibling(link).normalize()));
    }

    assertThat(targets).isNotEmpty().allMatch(Files::exists).allMatch(includeMatcher::matches);
  }

  private static List<String> findMatches(String regex, Path file) throws IOException {
    return Pattern.compile(regex)
        .matcher(Files.readString(file))
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
