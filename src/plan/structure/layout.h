/* Axis orders: how a node's axes lie in memory. A value computed from channels-last inputs is itself channels-last, so
 * a layout that a library prefers flows from layer to layer with no copy. */
#ifndef SINTER_PLAN_STRUCTURE_LAYOUT_H
#define SINTER_PLAN_STRUCTURE_LAYOUT_H

#include "graph/primitive.h"
#include "plan/structure/access.h"

/* The order in which a view's axes lie in its source. An axis that does not move follows the axis before it. */
axis_order order_of_view(const view *window);
int order_place(axis_order order, int axis);
sn_dims shape_in_order(const sn_dims *shape, axis_order order);
view view_in_order(const view *window, axis_order order);
/* The inverse of view_in_order. */
view view_out_of_order(const view *window, axis_order order);
/* With leading axes added and axes of size 1 stretched. */
view view_broadcast(const view *window, const sn_dims *shape);

#endif
