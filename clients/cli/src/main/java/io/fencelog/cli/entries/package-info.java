/** The verbs that read, change, list and purge entries. */
@NullMarked
package io.fencelog.cli.entries;

import org.jspecify.annotations.NullMarked;
