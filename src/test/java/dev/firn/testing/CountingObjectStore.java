package dev.firn.testing;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * An object store in memory, for {@code io-impl}. It counts the requests that Iceberg's S3 client would send, apart from those
 * for a seek backwards. A catalog creates it by its class name, so all instances share their objects and counts.
 */
public final class CountingObjectStore implements DelegateFileIO {
    private static final Map<String, InMemoryOutputFile> OBJECTS = new ConcurrentHashMap<>();
    private static final Map<String, Integer> REQUESTS = new ConcurrentHashMap<>();

    /** The requests since the last call, by method and kind of file, as in {@code GET manifest}. */
    public static Map<String, Integer> drainRequests() {
        Map<String, Integer> requests = new TreeMap<>(REQUESTS);
        REQUESTS.clear();
        return requests;
    }

    public static void clear() {
        OBJECTS.clear();
        REQUESTS.clear();
    }

    @Override
    public InputFile newInputFile(String location) {
        return newInputFile(location, -1);
    }

    @Override
    public InputFile newInputFile(String location, long knownLength) {
        return new InputFile() {
            private long length = knownLength;

            @Override
            public long getLength() {
                if (length < 0) {
                    count("HEAD", location);
                    length = stored(location).getLength();
                }
                return length;
            }

            @Override
            public SeekableInputStream newStream() {
                count("GET", location);
                return stored(location).newStream();
            }

            @Override
            public String location() {
                return location;
            }

            @Override
            public boolean exists() {
                count("HEAD", location);
                return OBJECTS.containsKey(location);
            }
        };
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return new OutputFile() {
            @Override
            public PositionOutputStream create() {
                count("HEAD", location);
                return createOrOverwrite();
            }

            @Override
            public PositionOutputStream createOrOverwrite() {
                count("PUT", location);
                InMemoryOutputFile file = new InMemoryOutputFile(location);
                OBJECTS.put(location, file);
                return file.create();
            }

            @Override
            public String location() {
                return location;
            }

            @Override
            public InputFile toInputFile() {
                return newInputFile(location);
            }
        };
    }

    @Override
    public void deleteFile(String location) {
        count("DELETE", location);
        OBJECTS.remove(location);
    }

    @Override
    public void deleteFiles(Iterable<String> locations) {
        int deleted = 0;
        for (String location : locations) {
            // One request deletes up to 250 objects.
            if (deleted++ % 250 == 0) {
                count("DELETE", location);
            }
            OBJECTS.remove(location);
        }
    }

    @Override
    public Iterable<FileInfo> listPrefix(String prefix) {
        count("LIST", prefix);
        return OBJECTS.keySet().stream()
                .filter(location -> location.startsWith(prefix))
                .map(location -> new FileInfo(location, stored(location).getLength(), System.currentTimeMillis()))
                .toList();
    }

    @Override
    public void deletePrefix(String prefix) {
        throw new UnsupportedOperationException("Cannot delete the prefix " + prefix);
    }

    @Override
    public Map<String, String> properties() {
        return Map.of();
    }

    private static InputFile stored(String location) {
        InMemoryOutputFile file = OBJECTS.get(location);
        if (file == null) {
            throw new NotFoundException("Cannot find %s", location);
        }
        return new InMemoryInputFile(location, file.toByteArray());
    }

    private static void count(String method, String location) {
        REQUESTS.merge(method + " " + kindOf(location), 1, Integer::sum);
    }

    private static String kindOf(String location) {
        if (location.endsWith(".metadata.json")) {
            return "metadata";
        }
        if (location.contains("/data/")) {
            return "data";
        }
        if (location.contains("/_firn-")) {
            return "side file";
        }
        return location.contains("/snap-") ? "manifest list" : "manifest";
    }
}
