package dev.sediment.bench;

/// The resource usage of a process tree, from launch to exit.
///
/// @param peakMebibytes the peak resident memory, or NaN if it cannot be measured separately
record ResourceUsage(double cpuSeconds, double wallSeconds, double peakMebibytes) {}
