/// Linear-time regular expressions on RE2/J.
@NullMarked
package dev.sediment.filter.regex;

import org.jspecify.annotations.NullMarked;
