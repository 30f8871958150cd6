package dev.sediment;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

/// Checks the links between the pages of the manual, and the references to them from other files.
class DocumentationLinksTest {
  private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?!https?:)([^)\\s]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");
  private static final Pattern PAGE_REFERENCE =
      Pattern.compile("\\b(docs/[\\w-]+\\.md(?:#[\\w-]+)?)");

  @Test
  void resolvesEveryRelativeLinkAndAnchor() throws IOException {
    List<String> brokenLinks = new ArrayList<>();
    for (Path page : listFiles("README.md", "ARCHITECTURE.md", "CHANGELOG.md", "docs")) {
      for (String link : findGroups(RELATIVE_LINK, readProse(page))) {
        if (!isResolvable(page, link)) {
          brokenLinks.add(page + ": " + link);
        }
      }
    }

    assertThat(brokenLinks).isEmpty();
  }

  @Test
  void resolvesEveryPageReferenceInSourcesAndSettings() throws IOException {
    List<String> brokenReferences = new ArrayList<>();
    for (Path file : listFiles("bin", "conf", "docker", "systemd", "src/main")) {
      String content = Files.readString(file, StandardCharsets.ISO_8859_1);
      for (String reference : findGroups(PAGE_REFERENCE, content)) {
        if (!isResolvable(Path.of("README.md"), reference)) {
          brokenReferences.add(file + ": " + reference);
        }
      }
    }

    assertThat(brokenReferences).isEmpty();
  }

  @Test
  void rejectsMissingPageAndMissingAnchor() throws IOException {
    Path readme = Path.of("README.md");

    assertThat(isResolvable(readme, "docs/routes.md#tag-patterns")).isTrue();
    assertThat(isResolvable(readme, "docs/routes.md#missing")).isFalse();
    assertThat(isResolvable(readme, "docs/missing.md")).isFalse();
    assertThat(isResolvable(readme, "#missing")).isFalse();
  }

  private static boolean isResolvable(Path page, String link) throws IOException {
    String[] pathAndAnchor = link.split("#", 2);
    Path target = pathAndAnchor[0].isEmpty() ? page : page.resolveSibling(pathAndAnchor[0]);
    return Files.exists(target)
        && (pathAndAnchor.length == 1 || listAnchors(target).contains(pathAndAnchor[1]));
  }

  /// Returns the anchors that GitHub derives from the headings of `page`.
  private static List<String> listAnchors(Path page) throws IOException {
    return findGroups(HEADING, readProse(page)).stream()
        .map(heading -> heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", ""))
        .map(heading -> heading.replace(' ', '-'))
        .toList();
  }

  private static String readProse(Path page) throws IOException {
    return CODE_BLOCK.matcher(Files.readString(page)).replaceAll("");
  }

  private static List<String> findGroups(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(result -> result.group(1)).toList();
  }

  private static List<Path> listFiles(String... roots) throws IOException {
    List<Path> regularFiles = new ArrayList<>();
    for (String root : roots) {
      try (Stream<Path> files = Files.walk(Path.of(root))) {
        files.filter(Files::isRegularFile).sorted().forEach(regularFiles::add);
      }
    }
    return regularFiles;
  }
}
