package example;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cloud.stream.function.StreamBridge;
import org.springframework.context.annotation.Bean;

/** Ordinary Spring Cloud Stream functions, which know nothing of Millrace. */
@SpringBootApplication
public class StreamApp {
  public static void main(String[] args) {
    SpringApplication.run(StreamApp.class, args);
  }

  @Bean
  Function<String, String> upper() {
    return String::toUpperCase;
  }

  /** Names the instance that handled a message, and fails on "poison". */
  @Bean
  Function<String, String> sign(@Value("${spring.cloud.stream.instanceIndex:0}") int index) {
    return text -> {
      if (text.contains("poison")) throw new IllegalArgumentException("Cannot sign " + text);
      return text + ",jar" + index;
    };
  }

  @Bean
  Function<String, String> even() {
    return text -> text.endsWith("EVEN") ? text : null;
  }

  @Bean
  @ConditionalOnProperty("to")
  Consumer<String> append(@Value("${to}") String to) throws IOException {
    var file = Files.newOutputStream(Path.of(to), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    return text -> {
      try {
        file.write((text + "\n").getBytes());
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    };
  }

  /** Sends the lines of each file that appears in a folder, and removes the file. */
  @Bean
  @ConditionalOnProperty("from")
  ApplicationRunner lines(@Value("${from}") String from, StreamBridge bridge) {
    return args -> {
      while (true) {
        try (var files = Files.newDirectoryStream(Path.of(from))) {
          for (Path file : files) {
            for (String line : Files.readAllLines(file)) bridge.send("output", line);
            Files.delete(file);
          }
        }
        Thread.sleep(20);
      }
    };
  }
}
