package dev.sediment.store.s3;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreContract;
import dev.sediment.testing.S3Server;

class S3ObjectStoreTest extends ObjectStoreContract {
  @Override
  public ObjectStore createEmptyStore() {
    return S3Server.getSharedInstance()
        .openStore(S3Server.getSharedInstance().createBucket() + "/some/prefix");
  }
}
