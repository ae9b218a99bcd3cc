# What the routes share: parameters and errors.
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A configured token or a JWT. Not needed where auth is off.}
    basic: {type: http, scheme: basic, description: "The same token as the password, with any user."}

  # A controller's parameter of the same name takes its description and example from here.
  parameters:
    table: {name: table, in: path, required: true, schema: {type: string}, description: "`namespace.table`", example: web.clicks}
    namespace: {name: namespace, in: path, required: true, schema: {type: string}, description: The namespace of the signal's table., example: otel}
    limit: {name: limit, in: query, schema: {type: integer}, description: "The most to return, from 1 to 1000."}
    purge: {name: purge, in: query, schema: {type: boolean}, description: Whether to delete the files too. There is no way back.}
    erase: {name: erase, in: query, schema: {type: boolean}, description: "Whether to remove deleted rows from all files, and to expire all earlier snapshots. There is no way back."}
    flush: {name: flush, in: query, schema: {type: boolean}, description: Whether to commit what waits in the journal first. Readers share a budget for that.}
    uuid: {name: uuid, in: path, required: true, schema: {type: string}, description: "The dropped table's UUID, as its status and the log give it."}
    offset: {name: offset, in: query, schema: {type: integer}, description: How many to skip.}
    after: {name: after, in: query, schema: {type: integer}, description: The `next` of the page before.}
    sort: {name: sort, in: query, schema: {type: string}, description: "`name`, or `status` for failing tables first, then paused ones, then those with dead letters."}
    contains: {name: contains, in: query, schema: {type: string}, description: "Text that a name must hold, in any case."}

  schemas:
    ProblemDetail:
      description: An RFC 9457 problem.
      type: object
      required: [status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: The cause and the remedy.}
        instance: {type: string}
        errors: {type: array, items: {$ref: "#/components/schemas/Fault"}}

  headers:
    Retry-After: {description: Seconds to wait., schema: {type: integer}}

  responses:
    Invalid:
      description: The table's name, a parameter or the body cannot be read
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
          example: {title: Bad Request, status: 400, detail: "Invalid limit 0: use 1 to 1000"}
    Unauthorized:
      description: The token is missing or not valid
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    Forbidden:
      description: The token lacks the scope for this table or, without auth, the request came from another site's page
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    NoTable:
      description: There is no such table, and this request does not create one
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    Stalled:
      description: The body stopped arriving
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    Incompatible:
      description: Iceberg cannot make this change to the table
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    TooLarge:
      description: The body is past a size limit, as sent or once decompressed
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    OtlpSuccess:
      description: The batch is durable. `partialSuccess` is there if records became dead letters.
      content:
        application/json:
          schema: {type: object, description: The signal's export response.}
          example: {}
        application/x-protobuf:
          schema: {type: string, format: binary, description: The signal's export response.}
    OtlpFailure:
      description: The status means what it does for an append. Exporters send the batch again after a 429 or a 503
      content:
        application/json:
          schema: {type: object, properties: {message: {type: string}}}
        application/x-protobuf:
          schema: {type: string, format: binary, description: A google.rpc.Status.}
    Unsupported:
      description: The content type, charset or encoding is not one that Firn reads
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    Refused:
      description: A record is bad under `on-error=reject`, the key was used for another body, or there are too many tables
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
          example:
            {title: Unprocessable Content, status: 422, detail: "Record 2: Cannot store 2.9 in long column id",
             errors: [{record: 2, field: id, reason: Cannot store 2.9 in long column id}]}
    Busy:
      description: Firn has no room now, and stored nothing. Try again
      headers: {Retry-After: {$ref: "#/components/headers/Retry-After"}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
    Unavailable:
      description: The catalog, the store or the journal failed, or the commit took too long. A write may yet land. Try again
      headers: {Retry-After: {$ref: "#/components/headers/Retry-After"}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/ProblemDetail"}
          example: {title: Service Unavailable, status: 503, detail: Cannot confirm the commit within firn.commit.timeout}
