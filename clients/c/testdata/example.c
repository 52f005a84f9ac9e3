/* Two maps write keyed records, and a reducer prints them in order. Its argument is a worker's address. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shuttle.h"

static shuttle_error error;

static shuttle_code check(shuttle_code code) {
    if (code != SHUTTLE_OK && code != SHUTTLE_END) {
        fprintf(stderr, "error %d: %s\n", (int)code, error.message);
        exit(1);
    }
    return code;
}

static shuttle_bytes text(const char *string) {
    return (shuttle_bytes){string, strlen(string)};
}

int main(int count, char **arguments) {
    const char *fruits[2][2] = {{"pear", "apple"}, {"quince", "fig"}};
    shuttle_config config = {.workers = count > 1 ? arguments[1] : "127.0.0.1:7460", .name = "fruit"};
    shuttle_handle client, shuffle, writer, reader;
    check(shuttle_start(&config, &client, &error));
    check(shuttle_new_shuffle(client, 0, &shuffle, &error));

    shuttle_stream winners[2];
    for (uint32_t map = 0; map < 2; map++) {
        const shuttle_stream *streams;
        size_t stream_count;
        check(shuttle_new_writer(shuffle, map, map, &writer, &error));
        check(shuttle_write_keyed(writer, 0, text(fruits[map][0]), text("first"), &error));
        check(shuttle_write_keyed(writer, 0, text(fruits[map][1]), text("second"), &error));
        check(shuttle_finish(writer, &streams, &stream_count, &error));
        winners[map] = streams[0];
        check(shuttle_close(writer, &error));
    }

    shuttle_bytes key, value;
    check(shuttle_new_sorted_reader(shuffle, winners, 2, &reader, &error));
    while (check(shuttle_read_keyed(reader, &key, &value, &error)) != SHUTTLE_END) {
        printf("%.*s %.*s\n", (int)key.size, (const char *)key.data, (int)value.size, (const char *)value.data);
    }
    check(shuttle_close(client, &error));
    return 0;
}
