/** What the HTTP server lets its callers use, in all and for each principal. */
@NullMarked
package io.fencelog.coordinator.http.limits;

import org.jspecify.annotations.NullMarked;
