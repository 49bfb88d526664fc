package aprt.adapters;

import aprt.Framework;
import aprt.Ids;
import java.util.function.Predicate;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** JUnit 4, which also runs the tests of JUnit 3. */
public final class Junit4 implements Framework {
    @Override
    public void run(Class<?> type, Predicate<String> wanted, Listener listener) {
        Filter filter = new Filter() {
            @Override
            public boolean shouldRun(Description test) {
                return wanted.test(id(test)) || test.getChildren().stream().anyMatch(this::shouldRun);
            }

            @Override
            public String describe() {
                return "aprt";
            }
        };
        Request all = Request.aClass(type);
        // JUnit reports a filter that matches nothing as a failing test.
        if (filter.shouldRun(all.getRunner().getDescription())) {
            JUnitCore core = new JUnitCore();
            core.addListener(new Relay(listener));
            core.run(all.filterWith(filter));
        }
    }

    private static String id(Description test) {
        return Ids.of(test.getClassName(), test.getMethodName());
    }

    private static final class Relay extends RunListener {
        private final Listener listener;
        private boolean reported;

        Relay(Listener listener) {
            this.listener = listener;
        }

        @Override
        public void testStarted(Description test) {
            reported = false;
            listener.started(id(test));
        }

        @Override
        public void testFailure(Failure failure) {
            reported = true;
            listener.finished(id(failure.getDescription()), "failed", failure.getException());
        }

        @Override
        public void testAssumptionFailure(Failure failure) {
            testIgnored(failure.getDescription());
        }

        @Override
        public void testIgnored(Description test) {
            reported = true;
            if (test.getMethodName() != null) {
                listener.finished(id(test), "skipped", null);
            }
            test.getChildren().forEach(this::testIgnored);
        }

        @Override
        public void testFinished(Description test) {
            if (!reported) {
                listener.finished(id(test), "passed", null);
            }
        }
    }
}
