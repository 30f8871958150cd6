/// Delivers each sealed chunk to the store exactly once.
///
/// Conversion is not deterministic, because settings and schemas change, so its result is committed
/// to disk as an outbox before any upload. An outbox fixes the keys and bytes of its objects, which
/// makes uploads idempotent. `OutboxDirectory` lists the steps and crash points.
@NullMarked
package dev.sediment.delivery;

import org.jspecify.annotations.NullMarked;
