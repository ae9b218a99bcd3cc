package dev.firn.testing;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.credentials.ImmutableCredential;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServer;

/** Iceberg's REST catalog servlet on loopback, in front of another catalog. It demands an OAuth2 token of its own. */
public final class RestCatalogServer implements AutoCloseable {
    public static final String CLIENT_SECRET = "rest-secret-77b0";

    /** The token that Iceberg's adapter issues to the client "firn". */
    private static final String BEARER = "Bearer client-credentials-token:sub=firn";

    private final WebServer server;
    private volatile Map<String, String> vended = Map.of();

    private volatile int refusal;

    public RestCatalogServer(Catalog backend) {
        TomcatServletWebServerFactory factory = new TomcatServletWebServerFactory(0);
        factory.setAddress(InetAddress.getLoopbackAddress());
        server = factory.getWebServer(context ->
                context.addServlet("catalog", new Guarded(new Vending(backend))).addMapping("/*"));
        server.start();
    }

    public int port() {
        return server.getPort();
    }

    /** The catalog properties of a client that reaches this server at the port: its own, or a proxy's. */
    public static Map<String, String> clientProperties(int port) {
        String uri = "http://127.0.0.1:" + port;
        return Map.of(
                "type",
                "rest",
                "uri",
                uri,
                "oauth2-server-uri",
                uri + "/v1/oauth/tokens",
                "credential",
                "firn:" + CLIENT_SECRET);
    }

    /** Hands out these S3 properties as the storage credential of each table that is loaded from now on. */
    public void vend(Map<String, String> credential) {
        vended = credential;
    }

    /** Answers each POST with this status, quoting the caller's token as a careless gateway would. 0 ends that. */
    public void refusePosts(int status) {
        refusal = status;
    }

    @Override
    public void close() {
        server.stop();
        server.destroy();
    }

    private final class Vending extends RESTCatalogAdapter {
        Vending(Catalog backend) {
            super(backend);
        }

        @Override
        protected <T extends RESTResponse> T execute(
                HTTPRequest request,
                Class<T> type,
                Consumer<ErrorResponse> errors,
                Consumer<Map<String, String>> headers) {
            T response = super.execute(request, type, errors, headers);
            if (vended.isEmpty() || !(response instanceof LoadTableResponse table)) {
                return response;
            }
            return type.cast(LoadTableResponse.builder()
                    .withTableMetadata(table.tableMetadata())
                    .addCredential(ImmutableCredential.builder()
                            .prefix(table.tableMetadata().location())
                            .config(vended)
                            .build())
                    .build());
        }
    }

    private final class Guarded extends RESTCatalogServlet {
        Guarded(RESTCatalogAdapter adapter) {
            super(adapter);
        }

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response)
                throws ServletException, IOException {
            if (refusal != 0 && request.getMethod().equals("POST")) {
                response.setStatus(refusal);
                response.getWriter().write("Refused for " + request.getHeader("Authorization"));
            } else if (request.getRequestURI().endsWith("/oauth/tokens")
                    || BEARER.equals(request.getHeader("Authorization"))) {
                super.service(request, response);
            } else {
                response.setStatus(HttpServletResponse.SC_UNAUTHORIZED);
            }
        }
    }
}
