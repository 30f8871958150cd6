/// Parses the settings file, environment variables and flags into immutable settings.
@NullMarked
package dev.sediment.config;

import org.jspecify.annotations.NullMarked;
