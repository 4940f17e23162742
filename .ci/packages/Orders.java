import io.fencelog.client.Fencelog;
import io.fencelog.client.SqlFence;
import java.sql.Connection;
import java.sql.SQLException;
import org.sqlite.SQLiteDataSource;

/** The manual's SQL example, which .ci/check.d/packages puts in. Two holders charge once. */
public class Orders {
  public static void main(String[] arguments) throws Exception {
    var dataSource = new SQLiteDataSource();
    dataSource.setUrl("jdbc:sqlite:orders.db");
    try (var fencelog = Fencelog.connect("127.0.0.1:9092");
        var connection = dataSource.getConnection()) {
      update(connection, "CREATE TABLE amounts (amount INTEGER)");
      update(connection, "INSERT INTO amounts VALUES (3), (4)");
      for (int holder = 0; holder < 2; holder++) {
        // example: docs/stores.md java 1
      }
      if (addUp(connection) != 14) {
        throw new AssertionError("expected one charge of 7, but the sum is " + addUp(connection));
      }
    }
  }

  static long addUp(Connection db) throws SQLException {
    try (var query = db.prepareStatement("SELECT SUM(amount) FROM amounts");
        var row = query.executeQuery()) {
      row.next();
      return row.getLong(1);
    }
  }

  static void charge(Connection db, long total) throws SQLException {
    update(db, "INSERT INTO amounts VALUES (" + total + ")");
  }

  static void update(Connection db, String sql) throws SQLException {
    try (var statement = db.prepareStatement(sql)) {
      statement.executeUpdate();
    }
  }
}
