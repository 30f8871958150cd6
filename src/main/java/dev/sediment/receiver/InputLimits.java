package dev.sediment.receiver;

import module java.base;

/// Limits on the input from senders.
///
/// @param maxRequestBytes applies to a request as sent
/// @param maxDecompressedBytes applies to a request's entries after decompression
/// @param stallTimeout how long a sender may stall in the middle of a request
public record InputLimits(
    long maxRequestBytes,
    long maxDecompressedBytes,
    int maxTagBytes,
    int maxConnections,
    Duration stallTimeout) {}
