package dev.firn.api.inspect;

import dev.firn.model.vector.SelectedRows;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.util.RawValue;

/** Copies the first rows of a batch as JSON, so that a reply can show them once the batch's memory is given back. */
public final class FirstRows {
    private static final int MAX_ROWS = 20;
    private static final long MAX_BYTES = 64 << 10;

    private int rowsLeft = MAX_ROWS;
    private long bytesLeft = MAX_BYTES;

    /** All calls on one object share its limits. */
    public List<RawValue> of(SelectedRows selected) {
        List<RawValue> first = new ArrayList<>();
        for (int row = selected.rows().nextSetBit(0);
                row >= 0 && rowsLeft > 0;
                row = selected.rows().nextSetBit(row + 1)) {
            RowJson json = new RowJson(selected.batch(), row);
            bytesLeft -= json.length();
            rowsLeft = bytesLeft < 0 ? 0 : rowsLeft - 1;
            if (bytesLeft >= 0) {
                first.add(new RawValue(JsonMapper.shared().writeValueAsString(json)));
            }
        }
        return first;
    }
}
