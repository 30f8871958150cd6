/// Command line parsing and output.
@NullMarked
package dev.sediment.cli;

import org.jspecify.annotations.NullMarked;
