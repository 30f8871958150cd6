package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.SecuritySettings;

/// The listen addresses, authentication and input limits of the forward server.
public record ForwardSettings(
    List<Endpoint> listenEndpoints,
    Set<PosixFilePermission> socketMode,
    SecuritySettings security,
    InputLimits limits) {

  public ForwardSettings withListenEndpoints(List<Endpoint> endpoints) {
    return new ForwardSettings(endpoints, socketMode, security, limits);
  }
}
