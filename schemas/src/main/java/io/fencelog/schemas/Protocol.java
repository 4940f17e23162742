package io.fencelog.schemas;

/** The record headers and constants on which clients and coordinators agree. */
public final class Protocol {
  /** On a request: the partition of the replies topic to answer in, in decimal. Default: 0. */
  public static final String REPLY_PARTITION_HEADER = "fencelog.reply.partition";

  /**
   * On a request: the key for its reply and for later notices. Default: the request id. A client
   * sets it when its caller chooses the request id, to tell its own reply from the reply to another
   * client that used the same id.
   */
  public static final String REPLY_KEY_HEADER = "fencelog.reply.key";

  /**
   * On a record with no value: asks for the namespace's schemas. The reply has no outcomes and one
   * {@link #SCHEMA_HEADER_PREFIX} header for each schema, so a client needs no registry.
   */
  public static final String HELLO_HEADER = "fencelog.hello";

  /** Followed by a schema id in decimal: binds that id to the schema text in the header's value. */
  public static final String SCHEMA_HEADER_PREFIX = "fencelog.schema.";

  /**
   * On a reply: the log's rule version, in decimal, unless it is 1. When it changes, a client can
   * send a hello to learn the new schemas.
   */
  public static final String RULE_VERSION_HEADER = "fencelog.rule.version";

  /** The most bytes of UTF-8 in a resource, key, ticket, holder, principal, reason or id. */
  public static final int MAX_NAME_BYTES = 512;

  /** The most resources in one command's list. */
  public static final int MAX_RESOURCES = 1_000;

  /** The most changes in a commit, tasks in a submission, or items in a page. */
  public static final int MAX_ITEMS = 1_000;

  /** The most attempts that a task may be given. */
  public static final int MAX_ATTEMPTS = 1_000_000;

  /** The most bytes of names and values in the changes and tasks of one command. */
  public static final int MAX_PAYLOAD_BYTES = 900_000;

  /** Stands for the holder of a resource that is cooling down. */
  public static final String COOL_DOWN_HOLDER = "(cool-down)";

  /** Stands for the holder of a resource that is being purged, and of the purge's deletes. */
  public static final String PURGE_HOLDER = "(purge)";

  /** The highest token. JSON readers keep every integer up to here exact. */
  public static final long MAX_TOKEN = (1L << 53) - 2;

  /** How long a waiter stays queued after its last sign of life. */
  public static final long WAITER_LIFE_MS = 10_000;

  /**
   * How long, in log time, the coordinator remembers a request id, or a ticket that was released
   * before its acquire was seen.
   */
  public static final long RETRY_WINDOW_MS = 15 * 60_000;

  private Protocol() {}
}
