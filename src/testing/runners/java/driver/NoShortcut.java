package aprt;

import java.io.IOException;

/** The build tool must answer this request. */
final class NoShortcut extends IOException {
    private static final long serialVersionUID = 1;

    NoShortcut(String reason) {
        super(reason);
    }
}
