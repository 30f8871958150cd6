package dev.sediment.store.s3;

import static dev.sediment.util.StringQuoter.quote;

import dev.sediment.store.StoreException;
import dev.sediment.store.StoreException.Reason;
import dev.sediment.util.ExceptionMessages;
import java.util.Objects;
import software.amazon.awssdk.awscore.exception.AwsServiceException;

/// Translates AWS SDK exceptions to [StoreException].
final class S3Errors {
  private S3Errors() {}

  /// Translates `e`. If access was denied, the message names the required IAM `permissions`.
  static StoreException translate(String operation, String url, String permissions, Exception e) {
    Reason reason =
        e instanceof AwsServiceException error ? classifyError(error) : Reason.UNAVAILABLE;
    String hint = reason == Reason.DENIED ? " (the role requires " + permissions + ")" : "";
    return StoreException.of(reason, operation, url, describe(e) + hint, e);
  }

  static String describe(Exception e) {
    if (!(e instanceof AwsServiceException error) || error.awsErrorDetails() == null) {
      return ExceptionMessages.describe(e).replaceFirst(" \\(SDK Attempt Count: \\d+\\)", "");
    }
    var details = error.awsErrorDetails();
    String message = Objects.toString(details.errorMessage(), "");
    String region = details.sdkHttpResponse().firstMatchingHeader("x-amz-bucket-region").orElse("");
    return ("HTTP " + error.statusCode() + " " + getErrorCode(error)).strip()
        + (message.isEmpty() ? "" : " " + quote(message))
        + (error.statusCode() == 301 ? " (set s3.region to " + quote(region) + ")" : "")
        + (getErrorCode(error).equals("InvalidObjectState")
            ? " (the object is archived: restore it with `aws s3api restore-object`)"
            : "");
  }

  private static Reason classifyError(AwsServiceException e) {
    return switch (getErrorCode(e)) {
      case "NoSuchBucket" -> Reason.NO_BUCKET;
      case "ExpiredToken",
          "InvalidAccessKeyId",
          "InvalidToken",
          "SignatureDoesNotMatch",
          "TokenRefreshRequired" ->
          Reason.CREDENTIALS;
      case "RequestTimeout", "ConditionalRequestConflict" -> Reason.UNAVAILABLE;
      case "InvalidObjectState", "RequestTimeTooSkewed" -> Reason.OTHER;
      default ->
          switch (e.statusCode()) {
            case 403 -> Reason.DENIED;
            case 404 -> Reason.NO_OBJECT;
            case 429, 503 -> Reason.THROTTLED;
            default -> e.statusCode() >= 500 ? Reason.UNAVAILABLE : Reason.OTHER;
          };
    };
  }

  private static String getErrorCode(AwsServiceException e) {
    return e.awsErrorDetails() == null ? "" : Objects.toString(e.awsErrorDetails().errorCode(), "");
  }
}
