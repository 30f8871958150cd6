package dev.sediment.image;

import module java.base;

/// Container memory and CPU limits, as cgroup v1 children of this process's cgroups.

final class CgroupLimits implements AutoCloseable {
  private static final Path CGROUP_ROOT = Path.of("/sys/fs/cgroup");

  private final Path memoryCgroup;
  private final Path cpuCgroup;

  CgroupLimits(long memoryMebibytes, double cpuCores) throws IOException {
    memoryCgroup = Files.createTempDirectory(getCurrentCgroup("memory"), "sediment-");
    cpuCgroup = Files.createTempDirectory(getCurrentCgroup("cpu"), "sediment-");
    Files.writeString(
        memoryCgroup.resolve("memory.limit_in_bytes"), Long.toString(memoryMebibytes << 20));
    Files.writeString(cpuCgroup.resolve("cpu.cfs_period_us"), "100000");
    Files.writeString(
        cpuCgroup.resolve("cpu.cfs_quota_us"), Long.toString(Math.round(cpuCores * 100_000)));
  }

  static boolean isAvailable() throws IOException {
    return Files.isWritable(getCurrentCgroup("memory").resolve("memory.limit_in_bytes"))
        && Files.isWritable(getCurrentCgroup("cpu").resolve("cpu.cfs_quota_us"));
  }

  /// Returns a command that runs `command` under the limits.
  List<String> wrapCommand(List<String> command) {
    String joinScript =
        "echo $$ >\"$1/cgroup.procs\" && echo $$ >\"$2/cgroup.procs\" && shift 2 && exec \"$@\"";
    List<String> arguments =
        new ArrayList<>(
            List.of("sh", "-c", joinScript, "join", memoryCgroup.toString(), cpuCgroup.toString()));
    arguments.addAll(command);
    return arguments;
  }

  @Override
  public void close() throws IOException {
    Files.delete(memoryCgroup);
    Files.delete(cpuCgroup);
  }

  private static Path getCurrentCgroup(String controller) throws IOException {
    String path =
        Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
            .map(line -> line.split(":", 3))
            .filter(fields -> List.of(fields[1].split(",")).contains(controller))
            .map(fields -> fields[2])
            .findFirst()
            .orElse("/");
    return CGROUP_ROOT.resolve(controller + path);
  }
}
