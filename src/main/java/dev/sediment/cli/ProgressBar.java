package dev.sediment.cli;

import module java.base;

/// Displays a job's progress until closed. Prints nothing without a terminal.
final class ProgressBar implements AutoCloseable {
  private static final int WIDTH = 40;
  private static final long PERIOD_MILLIS = 200;
  private static final String CLEAR_LINE = "\r\033[K";

  private final Timer timer = new Timer("progress", true);
  private boolean isVisible;
  private boolean closed;

  ProgressBar(DoubleSupplier progressSupplier) {
    if (Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent()) {
      var redrawTask =
          new TimerTask() {
            @Override
            public void run() {
              draw(progressSupplier.getAsDouble());
            }
          };
      timer.schedule(redrawTask, PERIOD_MILLIS, PERIOD_MILLIS);
    }
  }

  @Override
  public synchronized void close() {
    timer.cancel();
    closed = true;
    if (isVisible) {
      System.err.print(CLEAR_LINE);
    }
  }

  private synchronized void draw(double fraction) {
    if (!closed) {
      int filledWidth = (int) (fraction * WIDTH);
      String bar = "#".repeat(filledWidth) + "-".repeat(WIDTH - filledWidth);
      System.err.print(CLEAR_LINE + "[" + bar + "] " + (int) (fraction * 100) + "%");
      isVisible = true;
    }
  }
}
