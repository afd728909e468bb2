package bench;

import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.text.NumberFormat;
import java.text.SimpleDateFormat;
import java.time.LocalDate;
import java.util.Locale;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.batch.core.job.Job;
import org.springframework.batch.core.job.builder.JobBuilder;
import org.springframework.batch.core.job.parameters.RunIdIncrementer;
import org.springframework.batch.core.repository.JobRepository;
import org.springframework.batch.core.step.builder.StepBuilder;
import org.springframework.batch.infrastructure.item.ItemReader;
import org.springframework.batch.infrastructure.item.ItemWriter;
import org.springframework.batch.infrastructure.item.database.builder.JdbcBatchItemWriterBuilder;
import org.springframework.batch.infrastructure.item.database.builder.JdbcPagingItemReaderBuilder;
import org.springframework.batch.infrastructure.item.file.builder.FlatFileItemReaderBuilder;
import org.springframework.batch.infrastructure.item.file.builder.FlatFileItemWriterBuilder;
import org.springframework.batch.infrastructure.item.file.transform.DefaultFieldSetFactory;
import org.springframework.batch.infrastructure.item.file.transform.DelimitedLineTokenizer;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.FileSystemResource;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * The peer of orders-job.mjs. It maps fields by hand rather than by reflection, and keeps its job
 * tables in the target database, so that each chunk is one transaction.
 */
@SpringBootApplication
public class OrdersJob {
  private static final String COLUMNS = "id,customer,email,country,quantity,price,placed,note";

  record Order(long id, String customer, String email, String country, int quantity,
      BigDecimal price, LocalDate placed, String note) {}

  public static void main(String[] args) {
    System.exit(SpringApplication.exit(SpringApplication.run(OrdersJob.class, args)));
  }

  @Bean
  Job job(JobRepository repository, PlatformTransactionManager transactions, DataSource database,
      @Value("${from}") String from, @Value("${to}") String to, @Value("${chunk-size}") int size)
      throws Exception {
    var step = new StepBuilder("copy", repository)
        .<Order, Order>chunk(size)
        .transactionManager(transactions)
        .reader(from.equals("table") ? tableReader(database) : fileReader(from))
        .processor(OrdersJob::tidy)
        .writer(to.equals("table") ? tableWriter(database) : fileWriter(to))
        .build();
    return new JobBuilder("orders", repository).incrementer(new RunIdIncrementer()).start(step).build();
  }

  private static Order tidy(Order o) {
    if (o.quantity() <= 0) return null;
    return new Order(o.id(), o.customer(), o.email().toLowerCase(Locale.ROOT), o.country(),
        o.quantity(), o.price(), o.placed(), o.note());
  }

  private static ItemReader<Order> fileReader(String file) {
    var tokenizer = new DelimitedLineTokenizer();
    // By default each line gets a date format and a number format of its own.
    tokenizer.setFieldSetFactory(
        new DefaultFieldSetFactory(new SimpleDateFormat(), NumberFormat.getInstance()));
    return new FlatFileItemReaderBuilder<Order>()
        .name("file")
        .resource(new FileSystemResource(file))
        .linesToSkip(1)
        .lineMapper((line, number) -> {
          String[] f = tokenizer.tokenize(line).getValues();
          return new Order(Long.parseLong(f[0]), f[1], f[2], f[3], Integer.parseInt(f[4]),
              new BigDecimal(f[5]), LocalDate.parse(f[6]), f[7]);
        })
        .build();
  }

  private static ItemReader<Order> tableReader(DataSource database) throws Exception {
    var reader = new JdbcPagingItemReaderBuilder<Order>()
        .name("table")
        .dataSource(database)
        .selectClause(COLUMNS)
        .fromClause("source_orders")
        .sortKeys(Map.of("id", org.springframework.batch.infrastructure.item.database.Order.ASCENDING))
        .pageSize(1000)
        .rowMapper(OrdersJob::fromRow)
        .build();
    reader.afterPropertiesSet();
    return reader;
  }

  private static Order fromRow(ResultSet r, int number) throws SQLException {
    return new Order(r.getLong(1), r.getString(2), r.getString(3), r.getString(4), r.getInt(5),
        r.getBigDecimal(6), r.getObject(7, LocalDate.class), r.getString(8));
  }

  private static ItemWriter<Order> tableWriter(DataSource database) {
    return new JdbcBatchItemWriterBuilder<Order>()
        .dataSource(database)
        .sql("INSERT INTO orders (" + COLUMNS + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
        .itemPreparedStatementSetter(OrdersJob::bind)
        .assertUpdates(false)
        .build();
  }

  private static void bind(Order o, PreparedStatement s) throws SQLException {
    s.setLong(1, o.id());
    s.setString(2, o.customer());
    s.setString(3, o.email());
    s.setString(4, o.country());
    s.setInt(5, o.quantity());
    s.setBigDecimal(6, o.price());
    s.setObject(7, o.placed());
    s.setString(8, o.note());
  }

  private static ItemWriter<Order> fileWriter(String file) {
    return new FlatFileItemWriterBuilder<Order>()
        .name("output")
        .resource(new FileSystemResource(file))
        .forceSync(true)
        .headerCallback(out -> out.write(COLUMNS))
        .lineAggregator(o -> o.id() + "," + quoted(o.customer()) + "," + quoted(o.email()) + ","
            + quoted(o.country()) + "," + o.quantity() + "," + o.price() + "," + o.placed() + ","
            + quoted(o.note()))
        .build();
  }

  private static String quoted(String text) {
    boolean plain = text.indexOf(',') < 0 && text.indexOf('"') < 0 && text.indexOf('\n') < 0;
    return plain ? text : '"' + text.replace("\"", "\"\"") + '"';
  }
}
