/** Not for users. The fence's SQL, which the Java fence runs and {@code fencelog sql} prints. */
@NullMarked
package io.fencelog.client.internal.sql;

import org.jspecify.annotations.NullMarked;
