package dev.sediment.buffer;

import module java.base;

import org.jspecify.annotations.Nullable;

/// The `buffer` section of the settings.
///
/// @param flushInterval the age at which a chunk is sealed
/// @param chunkSizeBytes the size at which a chunk is sealed, reduced if the capacity is small
/// @param maxSizeBytes the disk usage limit, which is reduced if the disk is smaller
/// @param addressField the record field that receives the peer address, or null for none
public record BufferSettings(
    Path directory,
    Duration flushInterval,
    long chunkSizeBytes,
    long maxSizeBytes,
    @Nullable String addressField) {}
