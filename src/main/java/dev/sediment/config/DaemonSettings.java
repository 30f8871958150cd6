package dev.sediment.config;

import module java.base;

import dev.sediment.buffer.BufferSettings;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.ForwardSettings;
import org.jspecify.annotations.Nullable;

/// The settings that only the daemon uses.
///
/// @param httpEndpoints empty if the HTTP receiver is disabled
/// @param admin null if the admin server is disabled
/// @param emfService the value of the `Service` dimension, or null unless `metrics.emf` is set
/// @param reloadInterval null if the settings are not polled
/// @param fireLens null unless this process is the log router of an ECS task
public record DaemonSettings(
    ForwardSettings forward,
    List<Endpoint> httpEndpoints,
    @Nullable Endpoint admin,
    @Nullable String emfService,
    BufferSettings buffer,
    Duration shutdownTimeout,
    @Nullable Duration reloadInterval,
    @Nullable FireLensConfig fireLens) {}
