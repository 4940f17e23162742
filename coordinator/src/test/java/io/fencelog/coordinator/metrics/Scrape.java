package io.fencelog.coordinator.metrics;

/** Metrics in Prometheus's text format. */
record Scrape(String text) {
  /** The sum of the series of a name that have all the labels, each written as name=value. */
  double sum(String name, String... labels) {
    var lines = text.lines().filter(line -> line.startsWith(name + "{"));
    for (String label : labels) {
      String quoted = label.replace("=", "=\"") + '"';
      lines = lines.filter(line -> line.contains(quoted));
    }
    return lines
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }
}
