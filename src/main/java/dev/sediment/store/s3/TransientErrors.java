package dev.sediment.store.s3;

import module java.base;

import dev.sediment.store.StoreException;
import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.exception.SdkException;

/// Distinguishes an outage of an AWS service from a request that is itself wrong.
public final class TransientErrors {
  /// The codes of retryable errors that Glue and STS return with status 400.
  private static final Set<String> RETRYABLE_CODES =
      Set.of(
          "ExpiredToken",
          "ExpiredTokenException",
          "FederationSourceRetryableException",
          "InternalServiceException",
          "OperationTimeoutException");

  private TransientErrors() {}

  /// Returns true if the request that failed with `error` may succeed unchanged later. Missing
  /// credentials are transient, because the endpoint that supplies them can be down too.
  public static boolean isTransient(@Nullable Throwable error) {
    return switch (error) {
      case UnavailableException _ -> true;
      case StoreException e ->
          switch (e.getReason()) {
            case CREDENTIALS, THROTTLED, UNAVAILABLE -> true;
            case OTHER -> isTransient(e.getCause());
            default -> false;
          };
      case UncheckedIOException e -> isTransient(e.getCause());
      case AwsServiceException e ->
          e.statusCode() >= 500
              || e.isThrottlingException()
              || e.isClockSkewException()
              || (e.awsErrorDetails() != null
                  && RETRYABLE_CODES.contains(String.valueOf(e.awsErrorDetails().errorCode())));
      case SdkException _ -> true;
      case null, default -> false;
    };
  }
}
