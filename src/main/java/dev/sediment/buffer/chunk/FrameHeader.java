package dev.sediment.buffer.chunk;

/// The stored attributes of a frame, as [ChunkFormat] defines them.
public record FrameHeader(
    int payloadLength, int eventCount, long arrivalMillis, int payloadCrc, int digest) {}
