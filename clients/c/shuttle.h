/*
 * libshuttle: write and read shuffles on Shuttle workers, from C or through JNI.
 *
 * Every function returns a code. If that is an error and its last argument is not NULL, the message
 * goes there. Any thread may make any call; those on one writer or reader take turns. What you pass
 * is copied before the call returns. What you get back by pointer lasts until the next call on the
 * same handle. After a failed write, the attempt cannot finish.
 */
#ifndef SHUTTLE_H
#define SHUTTLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SHUTTLE_OK = 0,
    /* A reader has returned everything. This is no error. */
    SHUTTLE_END = 1,
    /* A bad argument, or a handle that is closed or of another kind. */
    SHUTTLE_INVALID = 2,
    /* No complete copy of the data remains: run its maps again. */
    SHUTTLE_LOST = 3,
    /* Workers said no, and will again: a wrong secret, a quota, a dropped shuffle. */
    SHUTTLE_REFUSED = 4,
    /* Anything else, such as workers that do not answer. */
    SHUTTLE_FAILED = 5,
    /* A bug in the library. Close the handle. */
    SHUTTLE_INTERNAL = 6
} shuttle_code;

typedef struct {
    /* UTF-8, ended by a zero byte. */
    char message[1024];
} shuttle_error;

/* A client, a shuffle, a writer or a reader. It is never 0, and never used twice. */
typedef uint64_t shuttle_handle;

/* Only workers is required. Zero or NULL is each other field's default. */
typedef struct {
    /* HOST:PORT or unix:PATH, with commas between them. A name stands for all its addresses. */
    const char *workers;
    /* The application's name on status pages and in logs. */
    const char *name;
    /* The file with the cluster's secret. */
    const char *secret_file;
    /* A PEM file with the authorities that sign the workers' certificates. It turns TLS on. */
    const char *tls_ca_file;
    /* How many workers must acknowledge each batch: 1 by default, and 3 at most. */
    uint32_t replicas;
    /* How long a call goes on without progress: two minutes by default. */
    uint32_t timeout_milliseconds;
} shuttle_config;

/* Whoever has an application's token can read, write and drop its data. */
typedef struct {
    uint8_t bytes[32];
} shuttle_token;

typedef struct {
    const void *data;
    size_t size;
} shuttle_bytes;

/* What one attempt at a map wrote to one partition. */
typedef struct {
    uint64_t attempt;
    uint32_t map;
    uint32_t partition;
} shuttle_stream;

/* Some plain records of one stream, joined together. Each stream's batches come in order. */
typedef struct {
    shuttle_stream stream;
    shuttle_bytes records;
    /* Not 0 if the bytes end inside a record, which the next batch goes on with. */
    int continued;
} shuttle_batch;

/* Starts an application, whose data lives until this client is closed. */
shuttle_code shuttle_start(const shuttle_config *config, shuttle_handle *client, shuttle_error *error);
shuttle_code shuttle_get_token(shuttle_handle client, shuttle_token *token, shuttle_error *error);
/* Takes part in an application that another process started. */
shuttle_code shuttle_join(const shuttle_config *config, const shuttle_token *token, shuttle_handle *client,
                          shuttle_error *error);

/* Picks the workers of a shuffle. Never use a number twice. Only the client that started can do this. */
shuttle_code shuttle_new_shuffle(shuttle_handle client, uint64_t number, shuttle_handle *shuffle, shuttle_error *error);
/* Gives what a client that joined needs to open the shuffle. Keep it as secret as the token. */
shuttle_code shuttle_get_placement(shuttle_handle shuffle, shuttle_bytes *placement, shuttle_error *error);
shuttle_code shuttle_open_shuffle(shuttle_handle client, shuttle_bytes placement, shuttle_handle *shuffle,
                                  shuttle_error *error);
/* Frees a shuffle's data. Only the client that started can do this. */
shuttle_code shuttle_drop(shuttle_handle shuffle, shuttle_error *error);

/* Starts an attempt at a map. No two attempts in a shuffle may have the same id. */
shuttle_code shuttle_new_writer(shuttle_handle shuffle, uint64_t attempt, uint32_t map, shuttle_handle *writer,
                                shuttle_error *error);
/* Writes a plain record, which must say its own length. Many records at once cost less than one at a time. */
shuttle_code shuttle_write(shuttle_handle writer, uint32_t partition, shuttle_bytes record, shuttle_error *error);
/* Writes a record that workers sort. Keys compare as unsigned bytes. A shuffle has one kind of record. */
shuttle_code shuttle_write_keyed(shuttle_handle writer, uint32_t partition, shuttle_bytes key, shuttle_bytes value,
                                 shuttle_error *error);
/* Waits until workers have everything, and gives the streams that readers must expect if this attempt wins. */
shuttle_code shuttle_finish(shuttle_handle writer, const shuttle_stream **streams, size_t *count, shuttle_error *error);

/* Both first make sure that all of the expected streams are there, exactly once. */
shuttle_code shuttle_new_reader(shuttle_handle shuffle, const shuttle_stream *expected, size_t count,
                                shuttle_handle *reader, shuttle_error *error);
shuttle_code shuttle_new_sorted_reader(shuttle_handle shuffle, const shuttle_stream *expected, size_t count,
                                       shuttle_handle *reader, shuttle_error *error);
shuttle_code shuttle_read(shuttle_handle reader, shuttle_batch *batch, shuttle_error *error);
/* Gives a sorted reader's next record, in the order of the keys. */
shuttle_code shuttle_read_keyed(shuttle_handle reader, shuttle_bytes *key, shuttle_bytes *value, shuttle_error *error);

/*
 * Closes any handle, and those that were made from it, and makes calls that wait on them fail. A writer
 * that has not finished is given up. Closing the client that started frees all the application's data.
 */
shuttle_code shuttle_close(shuttle_handle handle, shuttle_error *error);

#ifdef __cplusplus
}
#endif

#endif
