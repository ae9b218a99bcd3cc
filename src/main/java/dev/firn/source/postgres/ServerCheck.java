package dev.firn.source.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Checks that a server and a role can serve a route, and says how to mend what cannot. */
final class ServerCheck {
    private static final int OLDEST_VERSION = 14;

    // Amazon RDS grants replication by a role of its own.
    private static final String FACTS = """
            SELECT current_setting('wal_level'), pg_is_in_recovery(), current_setting('synchronous_standby_names'),
              quote_ident(rolname), rolsuper OR rolreplication OR EXISTS (
                SELECT FROM pg_roles rds WHERE rds.rolname = 'rds_replication' AND pg_has_role(rds.oid, 'member'))
            FROM pg_roles WHERE rolname = current_user""";
    private static final Pattern NAMES_FIRN = Pattern.compile("\\*|(?i)(^|[\\s,(\"])firn($|[\\s,)\"])");

    private ServerCheck() {}

    /** @throws SetupException with all that is wrong */
    static void require(SourceConnection source) throws SQLException {
        if (source.majorVersion() < OLDEST_VERSION) {
            throw new SetupException("Cannot mirror PostgreSQL %d: upgrade it to %d or later, or use Debezium"
                    .formatted(source.majorVersion(), OLDEST_VERSION));
        }
        List<String> problems = source.one(FACTS, ServerCheck::problems);
        if (!problems.isEmpty()) {
            throw new SetupException(String.join(" ", problems));
        }
    }

    private static List<String> problems(ResultSet facts) throws SQLException {
        List<String> problems = new ArrayList<>();
        if (!facts.getString(1).equals("logical")) {
            problems.add(
                    "Cannot read changes while wal_level is %s: run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL."
                            .formatted(facts.getString(1)));
        }
        if (facts.getBoolean(2)) {
            problems.add("Cannot mirror a standby: point the route's url at the primary.");
        }
        if (NAMES_FIRN.matcher(facts.getString(3)).find()) {
            problems.add(
                    "Cannot read changes while synchronous_standby_names matches Firn, as the source's commits would wait for Firn's:"
                            + " run ALTER SYSTEM SET synchronous_standby_names = '<the standbys by name>'; SELECT pg_reload_conf();");
        }
        if (!facts.getBoolean(5)) {
            problems.add("Cannot read changes without the right to replicate: run ALTER ROLE %s REPLICATION;"
                    .formatted(facts.getString(4)));
        }
        return problems;
    }
}
