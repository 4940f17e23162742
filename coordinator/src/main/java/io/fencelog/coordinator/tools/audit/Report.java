package io.fencelog.coordinator.tools.audit;

import java.util.List;

/**
 * What an audit found.
 *
 * @param lines what was covered, and then the verdict or the first difference
 */
public record Report(boolean passed, List<String> lines) {}
