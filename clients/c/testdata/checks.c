/*
 * Holds libshuttle to its header. The arguments are the address of a worker with a secret and TLS, the
 * files of the secret, of a wrong secret and of the authority, and an address that never answers.
 */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "shuttle.h"

enum { MAPS = 4, PARTITIONS = 3, RECORDS = 30000, LARGE_BYTES = 3 << 20 };

static _Thread_local shuttle_error error;
static shuttle_config config;

#define REQUIRE(condition)                                                                  \
    do {                                                                                    \
        if (!(condition)) {                                                                 \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, error.message);      \
            exit(1);                                                                        \
        }                                                                                   \
    } while (0)
#define OK(call) REQUIRE((call) == SHUTTLE_OK)
#define FAILS(call, code, words) REQUIRE((call) == (code) && strstr(error.message, words) != NULL)

typedef struct {
    shuttle_handle shuffle;
    uint32_t map;
    shuttle_stream streams[PARTITIONS];
} map_task;

static uint64_t record_of(uint32_t map, uint64_t number) {
    return (number * MAPS + map) * 0x9E3779B97F4A7C15u;
}

static void *run_map(void *argument) {
    map_task *task = argument;
    shuttle_handle writer;
    const shuttle_stream *streams;
    size_t count;
    OK(shuttle_new_writer(task->shuffle, 100 + task->map, task->map, &writer, &error));
    for (uint64_t number = 0; number < RECORDS; number++) {
        uint64_t record = record_of(task->map, number);
        OK(shuttle_write(writer, number % PARTITIONS, (shuttle_bytes){&record, sizeof record}, &error));
    }
    OK(shuttle_finish(writer, &streams, &count, &error));
    REQUIRE(count == PARTITIONS);
    memcpy(task->streams, streams, sizeof task->streams);
    OK(shuttle_close(writer, &error));
    return NULL;
}

static void read_partition(shuttle_handle shuffle, const map_task *tasks, uint32_t partition) {
    shuttle_stream expected[MAPS];
    uint64_t next[MAPS];
    for (int map = 0; map < MAPS; map++) {
        expected[map] = tasks[map].streams[partition];
        next[map] = partition;
    }
    shuttle_handle reader;
    shuttle_batch batch;
    shuttle_code code;
    OK(shuttle_new_reader(shuffle, expected, MAPS, &reader, &error));
    while ((code = shuttle_read(reader, &batch, &error)) == SHUTTLE_OK) {
        uint32_t map = batch.stream.map;
        REQUIRE(map < MAPS && batch.stream.attempt == 100 + map && batch.stream.partition == partition);
        const uint64_t *records = batch.records.data;
        for (size_t index = 0; index < batch.records.size / sizeof *records; index++, next[map] += PARTITIONS) {
            REQUIRE(records[index] == record_of(map, next[map]));
        }
    }
    REQUIRE(code == SHUTTLE_END && shuttle_read(reader, &batch, &error) == SHUTTLE_END);
    for (int map = 0; map < MAPS; map++) {
        REQUIRE(next[map] == RECORDS + partition);
    }
    OK(shuttle_close(reader, &error));
}

static void threads_of_a_client_that_joined_write_and_the_owner_reads(shuttle_handle owner) {
    shuttle_handle shuffle, guest, opened, reader;
    shuttle_token token;
    shuttle_bytes placement;
    OK(shuttle_new_shuffle(owner, 1, &shuffle, &error));
    OK(shuttle_get_token(owner, &token, &error));
    OK(shuttle_get_placement(shuffle, &placement, &error));
    OK(shuttle_join(&config, &token, &guest, &error));
    OK(shuttle_open_shuffle(guest, placement, &opened, &error));
    map_task tasks[MAPS];
    pthread_t threads[MAPS];
    for (uint32_t map = 0; map < MAPS; map++) {
        tasks[map] = (map_task){.shuffle = opened, .map = map};
        REQUIRE(pthread_create(&threads[map], NULL, run_map, &tasks[map]) == 0);
    }
    for (int map = 0; map < MAPS; map++) {
        REQUIRE(pthread_join(threads[map], NULL) == 0);
    }
    FAILS(shuttle_drop(opened, &error), SHUTTLE_FAILED, "only the client that started");
    OK(shuttle_close(guest, &error));
    FAILS(shuttle_close(opened, &error), SHUTTLE_INVALID, "is closed");
    for (uint32_t partition = 0; partition < PARTITIONS; partition++) {
        read_partition(shuffle, tasks, partition);
    }

    shuttle_stream never_written = {.attempt = 999};
    FAILS(shuttle_new_reader(shuffle, &never_written, 1, &reader, &error), SHUTTLE_LOST, "lost");
    REQUIRE(reader == 0);
    OK(shuttle_drop(shuffle, &error));
    FAILS(shuttle_new_reader(shuffle, tasks[0].streams, 1, &reader, &error), SHUTTLE_REFUSED, "dropped");
}

static void a_large_record_comes_in_pieces(shuttle_handle owner) {
    static char large[LARGE_BYTES];
    for (size_t index = 0; index < sizeof large; index++) {
        large[index] = (char)(index % 251);
    }
    shuttle_handle shuffle, writer, reader;
    const shuttle_stream *streams;
    size_t count, offset = 0;
    shuttle_batch batch;
    OK(shuttle_new_shuffle(owner, 2, &shuffle, &error));
    OK(shuttle_new_writer(shuffle, 0, 0, &writer, &error));
    OK(shuttle_write(writer, 0, (shuttle_bytes){large, sizeof large}, &error));
    OK(shuttle_finish(writer, &streams, &count, &error));
    OK(shuttle_new_reader(shuffle, streams, count, &reader, &error));
    do {
        OK(shuttle_read(reader, &batch, &error));
        REQUIRE(memcmp(large + offset, batch.records.data, batch.records.size) == 0);
        offset += batch.records.size;
    } while (batch.continued);
    REQUIRE(offset == sizeof large);
}

static void mistakes_come_back_as_codes(shuttle_handle owner) {
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shuttle_handle shuffle, writer, made;
    const shuttle_stream *streams;
    size_t count;
    shuttle_batch batch;
    OK(shuttle_new_shuffle(owner, 3, &shuffle, &error));
    FAILS(shuttle_start(NULL, &made, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_start(&config, NULL, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_join(&config, NULL, &made, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_get_token(owner, NULL, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_get_placement(shuffle, NULL, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_open_shuffle(owner, (shuttle_bytes){"{", 1}, &made, &error), SHUTTLE_INVALID, "placement");
    FAILS(shuttle_open_shuffle(owner, (shuttle_bytes){"{}", 2}, &made, &error), SHUTTLE_INVALID, "0 workers");
    FAILS(shuttle_new_reader(shuffle, NULL, 1, &made, &error), SHUTTLE_INVALID, "NULL");
    FAILS(shuttle_new_reader(shuffle, unreadable, SIZE_MAX, &made, &error), SHUTTLE_INVALID, "limit");
    FAILS(shuttle_read(owner, &batch, &error), SHUTTLE_INVALID, "is a client, and this call takes a reader");
    FAILS(shuttle_close(0, &error), SHUTTLE_INVALID, "never made");
    REQUIRE(shuttle_close(UINT64_MAX, NULL) == SHUTTLE_INVALID);

    const shuttle_bytes bad_records[] = {{NULL, 1}, {"x", SIZE_MAX}, {unreadable, 100}};
    for (size_t index = 0; index < sizeof bad_records / sizeof *bad_records; index++) {
        OK(shuttle_new_writer(shuffle, index, 0, &writer, &error));
        REQUIRE(shuttle_write(writer, 0, bad_records[index], &error) == SHUTTLE_INVALID);
        FAILS(shuttle_finish(writer, &streams, &count, &error), SHUTTLE_FAILED, "closed");
    }
    OK(shuttle_new_writer(shuffle, 9, 0, &writer, &error));
    FAILS(shuttle_write(writer, UINT32_MAX, (shuttle_bytes){"x", 1}, &error), SHUTTLE_FAILED, "past the limit");
    OK(shuttle_close(writer, &error));
    FAILS(shuttle_write(writer, 0, (shuttle_bytes){"x", 1}, &error), SHUTTLE_INVALID, "is closed");
}

static void bad_settings_are_named(const char *wrong_secret) {
    static char long_address[5000];
    shuttle_handle made;
    shuttle_config bad = config;
    bad.secret_file = wrong_secret;
    FAILS(shuttle_start(&bad, &made, &error), SHUTTLE_REFUSED, "secret");
    bad.tls_ca_file = wrong_secret;
    FAILS(shuttle_start(&bad, &made, &error), SHUTTLE_INVALID, "no PEM certificate");
    FAILS(shuttle_start(&(shuttle_config){0}, &made, &error), SHUTTLE_INVALID, "");
    FAILS(shuttle_start(&(shuttle_config){.workers = config.workers, .replicas = 9}, &made, &error), SHUTTLE_INVALID, "9");
    memset(long_address, '/', sizeof long_address - 1);
    REQUIRE(shuttle_start(&(shuttle_config){.workers = long_address}, &made, &error) == SHUTTLE_INVALID);
    REQUIRE(strlen(error.message) == sizeof error.message - 1);
}

static void *wait_in_vain(void *argument) {
    shuttle_stream expected = {0};
    shuttle_handle reader;
    FAILS(shuttle_new_reader(*(shuttle_handle *)argument, &expected, 1, &reader, &error), SHUTTLE_FAILED, "cancel");
    return NULL;
}

/* The test writes a line once the silent address has been called. */
static void closing_ends_a_wait(const char *silent_address) {
    char placement[200];
    shuttle_handle guest, shuffle;
    pthread_t waiter;
    shuttle_config patient = {.workers = silent_address, .timeout_milliseconds = UINT32_MAX};
    snprintf(placement, sizeof placement, "{\"Workers\":[\"%s\"]}", silent_address);
    OK(shuttle_join(&patient, &(shuttle_token){{1}}, &guest, &error));
    OK(shuttle_open_shuffle(guest, (shuttle_bytes){placement, strlen(placement)}, &shuffle, &error));
    REQUIRE(pthread_create(&waiter, NULL, wait_in_vain, &shuffle) == 0);
    REQUIRE(getchar() == '\n');
    OK(shuttle_close(guest, &error));
    REQUIRE(pthread_join(waiter, NULL) == 0);
}

int main(int count, char **arguments) {
    REQUIRE(count == 6);
    config = (shuttle_config){.workers = arguments[1], .secret_file = arguments[2], .tls_ca_file = arguments[4]};
    shuttle_handle owner;
    OK(shuttle_start(&config, &owner, &error));
    threads_of_a_client_that_joined_write_and_the_owner_reads(owner);
    a_large_record_comes_in_pieces(owner);
    mistakes_come_back_as_codes(owner);
    bad_settings_are_named(arguments[3]);
    closing_ends_a_wait(arguments[5]);
    OK(shuttle_close(owner, &error));
    puts("all checks passed");
    return 0;
}
