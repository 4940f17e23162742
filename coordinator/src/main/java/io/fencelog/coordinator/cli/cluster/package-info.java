/** How a verb finds its Kafka cluster and namespace, from options, variables and files. */
@NullMarked
package io.fencelog.coordinator.cli.cluster;

import org.jspecify.annotations.NullMarked;
