/** What an operator does to a namespace's topics. */
@NullMarked
package io.fencelog.coordinator.admin;

import org.jspecify.annotations.NullMarked;
