package dev.sediment.store.s3;

import module java.base;

import dev.sediment.store.StoreException;
import dev.sediment.store.StoreException.Reason;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.awscore.client.builder.AwsSyncClientBuilder;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.AwsProfileRegionProvider;
import software.amazon.awssdk.regions.providers.AwsRegionProviderChain;
import software.amazon.awssdk.regions.providers.DefaultAwsRegionProviderChain;
import software.amazon.awssdk.regions.providers.SystemSettingsRegionProvider;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.sts.StsClient;
import software.amazon.awssdk.services.sts.auth.StsAssumeRoleCredentialsProvider;
import software.amazon.awssdk.utils.SdkAutoCloseable;

/// Owns the S3 client, its connection pool and its credentials.
public final class S3Connection {
  private static final Logger LOG = LoggerFactory.getLogger(S3Connection.class);
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

  /// Shorter than servers' idle timeouts, so that no request uses a closed connection.
  private static final Duration MAX_IDLE_TIME = Duration.ofSeconds(4);

  private final Deque<SdkAutoCloseable> ownedResources = new ArrayDeque<>();
  private final AwsCredentialsProvider credentials;
  private final Region region;
  private final SdkHttpClient httpClient;
  private final S3Client client;

  public S3Connection(S3Settings.ClientOptions settings, boolean retriesEnabled)
      throws StoreException {
    region = Region.of(resolveRegion(settings));
    httpClient =
        Apache5HttpClient.builder()
            .connectionTimeout(CONNECT_TIMEOUT)
            .socketTimeout(settings.timeout())
            .connectionMaxIdleTime(MAX_IDLE_TIME)
            .build();
    ownedResources.push(httpClient);
    var defaultCredentials = DefaultCredentialsProvider.builder().build();
    ownedResources.push(defaultCredentials);
    String roleArn = settings.roleArn();
    credentials = roleArn == null ? defaultCredentials : assumeRole(roleArn, defaultCredentials);
    var retryStrategy =
        AwsRetryStrategy.standardRetryStrategy().toBuilder().maxAttempts(retriesEnabled ? 5 : 1);
    client =
        S3Client.builder()
            .region(region)
            .endpointOverride(settings.endpoint())
            .forcePathStyle(settings.pathStyle())
            .httpClient(httpClient)
            .credentialsProvider(credentials)
            .putAuthScheme(new UnsignedPayloadSigner())
            // Many S3-compatible servers reject the chunked trailer with the SDK's checksums.
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
            .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
            .overrideConfiguration(overrides ->
                overrides
                    .apiCallAttemptTimeout(settings.timeout().multipliedBy(3))
                    .retryStrategy(retryStrategy.build()))
            .build();
    ownedResources.push(client);
  }

  /// Resolves credentials first: the client's exceptions do not distinguish credential errors.
  S3Client getClient() throws StoreException {
    try {
      credentials.resolveCredentials();
      return client;
    } catch (AwsServiceException e) {
      throw new StoreException(
          Reason.CREDENTIALS, "cannot assume the AWS role: " + S3Errors.describe(e), e);
    } catch (SdkException e) {
      LOG.debug("Cannot resolve AWS credentials", e);
      throw new StoreException(
          Reason.CREDENTIALS,
          credentials instanceof DefaultCredentialsProvider
              ? CredentialsAdvice.describeDefaultChainFailure()
              : "cannot assume s3.role-arn: " + S3Errors.describe(e),
          e);
    }
  }

  /// Configures another AWS client's `builder` with this region, connection pool and credentials.
  public <B extends AwsClientBuilder<B, ?> & AwsSyncClientBuilder<B, ?>> B configureClient(
      B builder) {
    return builder.region(region).httpClient(httpClient).credentialsProvider(credentials);
  }

  public void close() {
    ownedResources.forEach(SdkAutoCloseable::close);
  }

  private AwsCredentialsProvider assumeRole(String roleArn, AwsCredentialsProvider source) {
    var sts =
        StsClient.builder()
            .region(region)
            .httpClient(httpClient)
            .credentialsProvider(source)
            .build();
    ownedResources.push(sts);
    return StsAssumeRoleCredentialsProvider.builder()
        .stsClient(sts)
        .refreshRequest(request -> request.roleArn(roleArn).roleSessionName("sediment"))
        .build();
  }

  /// Returns the configured region, or else the region from the SDK's provider chain.
  public static String resolveRegion(S3Settings.ClientOptions settings) throws StoreException {
    if (settings.region() != null) {
      return settings.region();
    }
    try {
      // The instance metadata region is irrelevant to a custom endpoint.
      AwsRegionProviderChain chain =
          settings.endpoint() == null
              ? new DefaultAwsRegionProviderChain()
              : new AwsRegionProviderChain(
                  new SystemSettingsRegionProvider(),
                  new AwsProfileRegionProvider(),
                  () -> Region.US_EAST_1);
      return chain.getRegion().id();
    } catch (SdkException e) {
      throw new StoreException(Reason.OTHER, "no AWS region found: set AWS_REGION or s3.region", e);
    }
  }
}
