package dev.sediment.receiver.forward;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

/// The digests with which each side of a handshake proves knowledge of a secret.
final class HandshakeDigest {
  private static final SecureRandom RANDOM = new SecureRandom();

  private HandshakeDigest() {}

  static byte[] generateSalt() {
    byte[] salt = new byte[16];
    RANDOM.nextBytes(salt);
    return salt;
  }

  static byte[] computeSharedKeyDigest(
      byte[] salt, byte[] hostname, byte[] nonce, String sharedKey) {
    return computeHexDigest(salt, hostname, nonce, sharedKey.getBytes(UTF_8));
  }

  static byte[] computePasswordDigest(byte[] salt, String username, String password) {
    return computeHexDigest(salt, username.getBytes(UTF_8), password.getBytes(UTF_8));
  }

  private static byte[] computeHexDigest(byte[]... parts) {
    try {
      MessageDigest sha512 = MessageDigest.getInstance("SHA-512");
      Arrays.stream(parts).forEach(sha512::update);
      return HexFormat.of().formatHex(sha512.digest()).getBytes(US_ASCII);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("SHA-512 is not available in this Java runtime", e);
    }
  }
}
