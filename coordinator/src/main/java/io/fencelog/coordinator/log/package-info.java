/** Access to a namespace's topics, shared by the coordinator and the operator's tools. */
@NullMarked
package io.fencelog.coordinator.log;

import org.jspecify.annotations.NullMarked;
