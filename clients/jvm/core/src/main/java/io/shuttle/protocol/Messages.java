package io.shuttle.protocol;

import java.util.regex.Pattern;

/** Makes text from workers and from file systems safe to show. */
public final class Messages {
    private static final int MAX_CHARS = 1000;
    private static final Pattern APPLICATION_DIRECTORY = Pattern.compile("/[0-9a-f]{32}(?![0-9a-f-])");

    private Messages() {}

    /** One line of bounded length, without the secret name of an application's directory. */
    public static String fitForLog(String message) {
        String open = APPLICATION_DIRECTORY.matcher(message).replaceAll("/<application>");
        return open.substring(0, Math.min(open.length(), MAX_CHARS)).replaceAll("\\p{Cc}", " ");
    }

    public static boolean hasSecret(String message) {
        return APPLICATION_DIRECTORY.matcher(message).find();
    }
}
