/// Health, status and metrics over HTTP.
@NullMarked
package dev.sediment.admin;

import org.jspecify.annotations.NullMarked;
