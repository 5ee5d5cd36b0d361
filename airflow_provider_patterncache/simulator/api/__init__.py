"""How PI Web API presents a plant. Nothing here knows about sockets."""
