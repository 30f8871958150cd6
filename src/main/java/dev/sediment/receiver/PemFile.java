package dev.sediment.receiver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import module java.base;

import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.InvalidInputException;
import java.security.Signature;
import java.security.cert.X509Certificate;
import org.jspecify.annotations.Nullable;

/// The content of a PEM file. Netty's parser accepts only PKCS #8 keys, while cert-manager and
/// older OpenSSL write "RSA PRIVATE KEY" and "EC PRIVATE KEY".
///
/// @param errorPrefix starts every error message, and includes the path
public record PemFile(String errorPrefix, String pem) {
  private static final Pattern CERTIFICATE_PATTERN =
      Pattern.compile("-----BEGIN CERTIFICATE-----([^-]+)-----END");
  private static final Pattern PRIVATE_KEY_PATTERN =
      Pattern.compile("-----BEGIN (RSA |EC )?PRIVATE KEY-----([^-]+)-----END");
  private static final String KEY_MISMATCH_MESSAGE =
      "private key does not match the first certificate of the chain";
  private static final Map<String, String> SIGNATURE_ALGORITHMS =
      Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA");
  private static final int SEQUENCE = 0x30;
  private static final int OCTET_STRING = 0x04;
  private static final byte[] VERSION_0 = {0x02, 1, 0};

  public static PemFile read(Path path, String errorPrefix) throws InvalidInputException {
    try {
      return new PemFile(errorPrefix + path + ": ", Files.readString(path, ISO_8859_1));
    } catch (IOException e) {
      throw new InvalidInputException(errorPrefix + ExceptionMessages.describe(e), e);
    }
  }

  public List<X509Certificate> parseCertificates() throws InvalidInputException {
    List<X509Certificate> certificates = new ArrayList<>();
    try {
      CertificateFactory factory = CertificateFactory.getInstance("X.509");
      for (Matcher matcher = CERTIFICATE_PATTERN.matcher(pem); matcher.find(); ) {
        var der = new ByteArrayInputStream(Base64.getMimeDecoder().decode(matcher.group(1)));
        certificates.add((X509Certificate) factory.generateCertificate(der));
      }
    } catch (GeneralSecurityException | RuntimeException e) {
      throw createException(ExceptionMessages.describe(e), e);
    }
    if (certificates.isEmpty()) {
      throw createException("file contains no PEM certificate", null);
    }
    return certificates;
  }

  /// Parses the private key and verifies that it matches the first certificate of `chain`.
  public PrivateKey parsePrivateKey(List<X509Certificate> chain) throws InvalidInputException {
    Matcher matcher = PRIVATE_KEY_PATTERN.matcher(pem);
    if (!matcher.find()) {
      String encryptedKeyError = "private key is encrypted; decrypt it with `openssl pkey`";
      throw createException(
          pem.contains("ENCRYPTED") ? encryptedKeyError : "file contains no PEM private key", null);
    }
    PublicKey publicKey = chain.getFirst().getPublicKey();
    try {
      byte[] der = Base64.getMimeDecoder().decode(matcher.group(2));
      if (matcher.group(1) != null) {
        byte[] keyElement = encodeDerElement(OCTET_STRING, der);
        der = encodeDerElement(SEQUENCE, VERSION_0, getAlgorithmIdentifier(publicKey), keyElement);
      }
      var keyFactory = KeyFactory.getInstance(publicKey.getAlgorithm());
      PrivateKey key = keyFactory.generatePrivate(new PKCS8EncodedKeySpec(der));
      if (!isKeyPair(key, publicKey)) {
        throw createException(KEY_MISMATCH_MESSAGE, null);
      }
      return key;
    } catch (InvalidKeySpecException | SignatureException e) {
      throw createException(KEY_MISMATCH_MESSAGE, e);
    } catch (GeneralSecurityException | RuntimeException e) {
      throw createException(ExceptionMessages.describe(e), e);
    }
  }

  /// Omits the content, which may be a private key.
  @Override
  public String toString() {
    return "PemFile[errorPrefix=" + errorPrefix + "]";
  }

  InvalidInputException createException(String reason, @Nullable Exception cause) {
    return new InvalidInputException(errorPrefix + reason, cause);
  }

  private static boolean isKeyPair(PrivateKey key, PublicKey publicKey)
      throws GeneralSecurityException {
    String algorithm = key.getAlgorithm();
    var signature = Signature.getInstance(SIGNATURE_ALGORITHMS.getOrDefault(algorithm, algorithm));
    signature.initSign(key);
    byte[] signatureBytes = signature.sign();
    signature.initVerify(publicKey);
    return signature.verify(signatureBytes);
  }

  /// Returns the first DER element of `key`, which identifies the algorithm and curve.
  private static byte[] getAlgorithmIdentifier(PublicKey key) {
    byte[] der = key.getEncoded();
    int start = 2 + (der[1] < 0 ? der[1] & 0x7f : 0);
    return Arrays.copyOfRange(der, start, start + 2 + der[start + 1]);
  }

  private static byte[] encodeDerElement(int derTag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    var der = new ByteArrayOutputStream();
    der.write(derTag);
    if (length > 0xff) {
      der.write(0x82);
      der.write(length >> 8);
    } else if (length > 0x7f) {
      der.write(0x81);
    }
    der.write(length);
    Arrays.stream(parts).forEach(der::writeBytes);
    return der.toByteArray();
  }
}
