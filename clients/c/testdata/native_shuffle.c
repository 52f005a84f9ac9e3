/* The JNI side of NativeShuffle.java. */
#include <string.h>

#include "NativeShuffle.h"
#include "shuttle.h"

enum { MAX_MAPS = 16 };

/* Throws if the code is an error. The message goes as bytes, since JNI's strings are not quite UTF-8. */
static void check(JNIEnv *env, shuttle_code code, const shuttle_error *error) {
    if (code == SHUTTLE_OK || code == SHUTTLE_END) {
        return;
    }
    jsize length = (jsize)strlen(error->message);
    jbyteArray message = (*env)->NewByteArray(env, length);
    jclass failure = message ? (*env)->FindClass(env, "NativeShuffle$Failure") : NULL;
    if (failure) {
        (*env)->SetByteArrayRegion(env, message, 0, length, (const jbyte *)error->message);
        jmethodID constructor = (*env)->GetMethodID(env, failure, "<init>", "(I[B)V");
        (*env)->Throw(env, (*env)->NewObject(env, failure, constructor, (jint)code, message));
    }
}

JNIEXPORT jlong JNICALL Java_NativeShuffle_start(JNIEnv *env, jclass class, jstring workers) {
    shuttle_error error;
    shuttle_handle client = 0;
    shuttle_config config = {.workers = (*env)->GetStringUTFChars(env, workers, NULL), .name = "JNI"};
    shuttle_code code = shuttle_start(&config, &client, &error);
    (*env)->ReleaseStringUTFChars(env, workers, config.workers);
    check(env, code, &error);
    return client;
}

JNIEXPORT jlong JNICALL Java_NativeShuffle_newShuffle(JNIEnv *env, jclass class, jlong client, jlong number) {
    shuttle_error error;
    shuttle_handle shuffle = 0;
    check(env, shuttle_new_shuffle(client, number, &shuffle, &error), &error);
    return shuffle;
}

JNIEXPORT jlong JNICALL Java_NativeShuffle_newWriter(JNIEnv *env, jclass class, jlong shuffle, jint map) {
    shuttle_error error;
    shuttle_handle writer = 0;
    check(env, shuttle_new_writer(shuffle, map, map, &writer, &error), &error);
    return writer;
}

JNIEXPORT void JNICALL Java_NativeShuffle_write(JNIEnv *env, jclass class, jlong writer, jobject record, jint key_bytes) {
    shuttle_error error;
    const char *bytes = (*env)->GetDirectBufferAddress(env, record);
    shuttle_bytes key = {bytes, key_bytes};
    shuttle_bytes value = {bytes + key_bytes, (*env)->GetDirectBufferCapacity(env, record) - key_bytes};
    check(env, shuttle_write_keyed(writer, 0, key, value, &error), &error);
}

JNIEXPORT void JNICALL Java_NativeShuffle_finish(JNIEnv *env, jclass class, jlong writer) {
    shuttle_error error;
    const shuttle_stream *streams;
    size_t count;
    check(env, shuttle_finish(writer, &streams, &count, &error), &error);
}

JNIEXPORT jlong JNICALL Java_NativeShuffle_newSortedReader(JNIEnv *env, jclass class, jlong shuffle, jint maps) {
    shuttle_error error;
    shuttle_handle reader = 0;
    shuttle_stream expected[MAX_MAPS];
    uint32_t count = 0;
    for (; count < (uint32_t)maps && count < MAX_MAPS; count++) {
        expected[count] = (shuttle_stream){.attempt = count, .map = count};
    }
    check(env, shuttle_new_sorted_reader(shuffle, expected, count, &reader, &error), &error);
    return reader;
}

JNIEXPORT jobject JNICALL Java_NativeShuffle_read(JNIEnv *env, jclass class, jlong reader) {
    shuttle_error error;
    shuttle_bytes key, value;
    shuttle_code code = shuttle_read_keyed(reader, &key, &value, &error);
    check(env, code, &error);
    return code == SHUTTLE_OK ? (*env)->NewDirectByteBuffer(env, (void *)value.data, value.size) : NULL;
}

JNIEXPORT void JNICALL Java_NativeShuffle_close(JNIEnv *env, jclass class, jlong handle) {
    shuttle_error error;
    check(env, shuttle_close(handle, &error), &error);
}
