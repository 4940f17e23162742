package io.fencelog.coordinator;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Every link in the Markdown files, and every page that another file names, must exist. */
class DocsLinksTest {
  private static final Path ROOT = Path.of("..");
  private static final Pattern GENERATED =
      Pattern.compile("target|build|dist|node_modules|fencelog-data|__pycache__|\\.(?!ci$).*");
  private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```$");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$");
  private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?!\\w+:)([^)\\s]+)\\)");
  private static final Pattern PAGE = Pattern.compile("\\b(docs/[\\w-]+\\.md(#[\\w-]+)?)");

  /** The tests of repository paths make this file in repositories of their own. */
  private static final Set<String> NOT_PAGES = Set.of("docs/guide.md");

  @Test
  void everyRelativeLinkAndAnchorResolves() throws IOException {
    List<Path> pages = sources(ROOT).stream().filter(DocsLinksTest::isMarkdown).toList();
    assertThat(pages).contains(ROOT.resolve("README.md"), ROOT.resolve("docs/leases.md"));

    var broken = new ArrayList<String>();
    for (Path page : pages) {
      for (String link : find(RELATIVE_LINK, prose(page))) {
        if (!resolves(page, link)) {
          broken.add(page + ": " + link);
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void everyPageThatAFileNamesExists() throws IOException {
    var broken = new ArrayList<String>();
    for (Path file : sources(ROOT)) {
      // Some files are binary, and this charset accepts any bytes.
      for (String page : find(PAGE, Files.readString(file, ISO_8859_1))) {
        if (!NOT_PAGES.contains(page) && !resolves(ROOT.resolve("README.md"), page)) {
          broken.add(file + ": " + page);
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  private static boolean resolves(Path from, String link) throws IOException {
    String[] parts = link.split("#", 2);
    Path target = parts[0].isEmpty() ? from : from.resolveSibling(parts[0]);
    return Files.exists(target) && (parts.length == 1 || anchors(target).contains(parts[1]));
  }

  /** The anchors that GitHub gives to a page's headings. */
  private static List<String> anchors(Path page) throws IOException {
    return find(HEADING, prose(page)).stream()
        .map(title -> title.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static String prose(Path page) throws IOException {
    return CODE_BLOCK.matcher(Files.readString(page)).replaceAll("");
  }

  private static List<String> find(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1)).toList();
  }

  private static boolean isMarkdown(Path file) {
    return file.toString().endsWith(".md");
  }

  private static List<Path> sources(Path folder) throws IOException {
    var files = new ArrayList<Path>();
    try (var children = Files.newDirectoryStream(folder)) {
      for (Path child : children) {
        if (Files.isRegularFile(child)) {
          files.add(child);
        } else if (Files.isDirectory(child)
            && !GENERATED.matcher(child.getFileName().toString()).matches()) {
          files.addAll(sources(child));
        }
      }
    }
    return files;
  }
}
