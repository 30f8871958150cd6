package dev.sediment.image;

import module java.base;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sediment.testing.Subprocesses;

/// Executes docker/Dockerfile without Docker, in a chroot created by debootstrap. Requires root.
final class ChrootImage {
  /// The mounts are private to the process. As with Docker's --read-only, the only writable paths
  /// are the volumes and /run, which ECS mounts for a log router.
  private static final String MOUNT_SCRIPT =
      """
      set -e
      mount --bind "$ROOT" "$ROOT"
      for shared in /dev /proc /sys; do mount --rbind $shared "$ROOT$shared"; done
      for volume in $VOLUMES /run; do mount --bind "$ROOT$volume" "$ROOT$volume"; done
      [ -z "$VOLUMES" ] || mount -o remount,bind,ro "$ROOT"
      exec "$@"
      """;

  private final Path root;
  private final List<String> environment = new ArrayList<>();
  private List<String> volumes = List.of();
  private List<String> entrypoint = List.of();
  private List<String> healthCheck = List.of();
  private String user = "0:0";
  private String workingDirectory = "/";

  /// Builds the image. `jdk` and this checkout replace the build stage.
  ChrootImage(Path root, Path jdk) throws IOException {
    this.root = root;
    Subprocesses.run("debootstrap", "--variant=minbase", "bookworm", root.toString())
        .assertSuccess();
    Subprocesses.run("env", "JAVA_HOME=" + jdk, "docker/assemble", root.toString()).assertSuccess();
    String dockerfile = Files.readString(Path.of("docker/Dockerfile"));
    for (String line : dockerfile.substring(dockerfile.lastIndexOf("\nFROM ")).lines().toList()) {
      if (!line.isBlank() && !line.startsWith("#")) {
        String[] parts = line.split(" ", 2);
        applyInstruction(parts[0], parts[1]);
      }
    }
  }

  Path getRoot() {
    return root;
  }

  List<String> getEntrypoint() {
    return wrapInChroot(entrypoint);
  }

  List<String> getHealthCheck() {
    return wrapInChroot(healthCheck);
  }

  private void applyInstruction(String instruction, String argument) throws IOException {
    switch (instruction) {
      case "FROM", "COPY", "EXPOSE", "CMD" -> {}
      case "ENV" -> environment.add(argument);
      case "RUN" ->
          Subprocesses.run(wrapInChroot(List.of("sh", "-c", argument)).toArray(String[]::new))
              .assertSuccess();
      case "USER" -> user = argument;
      case "WORKDIR" -> workingDirectory = argument;
      case "VOLUME" -> volumes = parseExecForm(argument);
      case "ENTRYPOINT" -> entrypoint = parseExecForm(argument);
      case "HEALTHCHECK" -> healthCheck = parseExecForm(argument);
      default -> throw new IllegalArgumentException("Unknown instruction " + instruction);
    }
  }

  private List<String> wrapInChroot(List<String> command) {
    List<String> arguments = new ArrayList<>();
    arguments.addAll(List.of("env", "ROOT=" + root, "VOLUMES=" + String.join(" ", volumes)));
    arguments.addAll(List.of("unshare", "--mount", "sh", "-c", MOUNT_SCRIPT, "enter"));
    arguments.addAll(List.of("chroot", "--userspec=" + user, root.toString()));
    arguments.addAll(List.of("/usr/bin/env", "--chdir=" + workingDirectory));
    arguments.addAll(environment);
    arguments.addAll(command);
    return arguments;
  }

  private static List<String> parseExecForm(String argument) throws IOException {
    return List.of(
        new ObjectMapper().readValue(argument.substring(argument.indexOf('[')), String[].class));
  }
}
