/// Seeded log workloads, and the benchmark that `bin/benchmark` runs on them.
package dev.sediment.bench;
