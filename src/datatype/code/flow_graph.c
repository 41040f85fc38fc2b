#include "datatype/code/flow_graph.h"

#include "base/search.h"

uint32_t flow_graph_rank(const struct flow_graph *graph, uint64_t address)
{
    const struct instruction *items = graph->instructions.items;
    return (uint32_t)COUNT_LEADING(i, graph->instructions.count, items[i].address < address);
}

uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address)
{
    uint32_t index = flow_graph_rank(graph, address);
    return index < graph->instructions.count && graph->instructions.items[index].address == address
               ? index
               : NO_ID;
}

uint32_t flow_graph_find_covering(const struct flow_graph *graph, uint64_t address)
{
    uint32_t rank = flow_graph_rank(graph, address + 1);
    const struct instruction *last = rank ? &graph->instructions.items[rank - 1] : NULL;
    return last && address - last->address < last->length ? rank - 1 : NO_ID;
}

void flow_graph_deinit(struct flow_graph *graph)
{
    vec_for_each (block, &graph->blocks) {
        vec_deinit(&block->successors);
        vec_deinit(&block->predecessors);
    }
    vec_deinit(&graph->blocks);
    vec_deinit(&graph->instructions);
    free(graph->block_of);
    graph->block_of = NULL;
}
