/** What an operator does to a namespace's topics. */
@NullMarked
package io.fencelog.coordinator.tools.admin;

import org.jspecify.annotations.NullMarked;
