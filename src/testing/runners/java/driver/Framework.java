package aprt;

import java.util.function.Predicate;

/** A test framework, as an adapter presents it. */
public interface Framework {
    /** Runs those tests of the class whose ids are wanted. */
    void run(Class<?> type, Predicate<String> wanted, Listener listener);

    /** Hears of each invocation. A test that is skipped, or a class that fails, may finish without starting. */
    interface Listener {
        void started(String id);

        /** The error is null unless the outcome is {@code failed}. */
        void finished(String id, String outcome, Throwable error);
    }
}
